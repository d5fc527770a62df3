#include "events/formula.h"

#include "support/text.h"

enum { MAX_PARENTHESES = 32 };

struct formula_parser {
  struct slice rest;
  const struct formula_visitor *visitor;
  struct formula_fault *fault;
  unsigned depth;
};

static bool expected(struct formula_parser *parser, const char *what) {
  *parser->fault = (struct formula_fault){what, parser->rest.text};
  return false;
}

static bool accept(struct formula_parser *parser, const char *symbol) {
  parser->rest = slice_trim(parser->rest);
  return slice_skip(&parser->rest, symbol);
}

static bool emit(struct formula_parser *parser, enum operation operation, double number) {
  const struct formula_visitor *visitor = parser->visitor;
  return !visitor || visitor->step(visitor->context, (struct step){operation, 0, number});
}

static bool emit_operand(struct formula_parser *parser, struct slice text) {
  return !parser->visitor || parser->visitor->operand(parser->visitor->context, text);
}

/* perf's names have hyphens, and neither dots nor underscores. In other names it is a minus. */
static struct slice take_name(struct slice *rest) {
  const char *c = rest->text, *end = slice_end(*rest);
  for (bool may_hyphenate = true; c < end; c++) {
    if (*c == '_' || *c == '.' || *c == ':') may_hyphenate = false;
    bool hyphen = *c == '-' && may_hyphenate && c + 1 < end && text_is_letter(c[1]);
    if (!text_is_letter(*c) && !text_is_digit(*c) && *c != '.' && *c != ':' && !hyphen) break;
  }
  struct slice name = slice_between(rest->text, c);
  *rest = slice_between(c, end);
  return name;
}

static bool parse_sum(struct formula_parser *parser);

static bool parse_factor(struct formula_parser *parser) {
  double number;
  if (accept(parser, "(")) {
    if (++parser->depth > MAX_PARENTHESES)
      return expected(parser, "parentheses nest more than 32 deep");
    if (!parse_sum(parser)) return false;
    parser->depth--;
    return accept(parser, ")") || expected(parser, "expected an operator or \")\"");
  }
  if (accept(parser, "\"")) {
    if (!slice_find(parser->rest, '"')) return expected(parser, "the closing quote is missing");
    struct slice text = slice_take(&parser->rest, '"');
    return text.length ? emit_operand(parser, text) : expected(parser, "the quotes are empty");
  }
  if (slice_take_real(&parser->rest, &number)) return emit(parser, OP_NUMBER, number);
  if (!parser->rest.length || !text_is_letter(*parser->rest.text))
    return expected(parser, "expected a name, a number or \"(\"");
  return emit_operand(parser, take_name(&parser->rest));
}

static bool parse_product(struct formula_parser *parser) {
  for (bool good = parse_factor(parser); good;) {
    bool multiplies = accept(parser, "*");
    if (!multiplies && !accept(parser, "/")) return true;
    good = parse_factor(parser) && emit(parser, multiplies ? OP_MULTIPLY : OP_DIVIDE, 0);
  }
  return false;
}

static bool parse_sum(struct formula_parser *parser) {
  for (bool good = parse_product(parser); good;) {
    bool adds = accept(parser, "+");
    if (!adds && !accept(parser, "-")) return true;
    good = parse_product(parser) && emit(parser, adds ? OP_ADD : OP_SUBTRACT, 0);
  }
  return false;
}

bool formula_parse(struct slice text, const struct formula_visitor *visitor,
                   struct formula_fault *fault) {
  *fault = (struct formula_fault){NULL, text.text};
  struct formula_parser parser = {text, visitor, fault, 0};
  return parse_sum(&parser) && (!parser.rest.length || expected(&parser, "expected + - * or /"));
}

const char *formula_in_list(const char *item) {
  while (text_is_space(*item)) item++;
  if (!text_is_letter(*item)) return NULL;
  while (text_is_letter(*item) || text_is_digit(*item)) item++;
  while (text_is_space(*item)) item++;
  return *item == '=' ? item + 1 : NULL;
}
