/* A plugin that holds the literal NAME. */
const char *plugin_name(void);

const char *plugin_name(void) {
  return NAME;
}
