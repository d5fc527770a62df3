/* Walks through the presets and the native events. */
#include "events/catalog.h"
#include "events/components.h"
#include "library.h"
#include "versioned/classes.h"

unsigned preset_classes(int code) {
  enum {
    MSC = PAPI_PRESET_BIT_MSC,
    INS = PAPI_PRESET_BIT_INS,
    IDL = PAPI_PRESET_BIT_IDL,
    BR = PAPI_PRESET_BIT_BR,
    CND = PAPI_PRESET_BIT_CND,
    MEM = PAPI_PRESET_BIT_MEM,
    CACH = PAPI_PRESET_BIT_CACH,
    L1 = PAPI_PRESET_BIT_L1,
    L2 = PAPI_PRESET_BIT_L2,
    L3 = PAPI_PRESET_BIT_L3,
    TLB = PAPI_PRESET_BIT_TLB,
    FP = PAPI_PRESET_BIT_FP
  };
  static const unsigned table[] = {
#define PRESET(name, classes) [name##_idx] = (classes),
#include "events/presets.def"
#undef PRESET
  };
  return table[code & PAPI_PRESET_AND_MASK];
}

static bool preset_matches(int code, int modifier) {
#if TARE_PAPI_ABI >= 702
  if (modifier == PAPI_PRESET_ENUM_CPU) return true;
  if (modifier == PAPI_PRESET_ENUM_CPU_AVAIL) return preset_is_available(code);
#endif
  if (modifier == PAPI_PRESET_ENUM_AVAIL) return preset_is_available(code);
  if (modifier >= PAPI_PRESET_ENUM_MSC && modifier <= PAPI_PRESET_ENUM_FP)
    return preset_classes(code) >> modifier & 1;
  return modifier == PAPI_ENUM_EVENTS;
}

/* These two give 0 past the end. */
static int next_preset(int code, int modifier) {
  if (modifier == PAPI_ENUM_FIRST) return PAPI_PRESET_MASK;
  for (int index = (code & PAPI_PRESET_AND_MASK) + 1; index < PAPI_END_idx; index++)
    if (preset_matches(PAPI_PRESET_MASK | index, modifier)) return PAPI_PRESET_MASK | index;
  return 0;
}

static int next_native(int code, int modifier, int component) {
  if (modifier == PAPI_ENUM_FIRST) return native_next_event(component, 0);
  if (modifier == PAPI_ENUM_EVENTS) return native_next_event(component, code);
  return modifier == PAPI_NTV_ENUM_UMASKS ? native_next_mask(code) : 0;
}

int PAPI_enum_cmp_event(int *code, int modifier, int component) {
  int error = library_check();
  if (!error) error = component_check(component);
  if (error) return error;
  if (!code) return refuse_null();
  if (!(*code & PAPI_UE_MASK))
    return refuse(PAPI_EINVAL, "start from PAPI_PRESET_MASK or PAPI_NATIVE_MASK.");
  error = IS_PRESET(*code) ? presets_prepare() : natives_prepare();
  if (error) return error;
  int next = 0;
  if (IS_PRESET(*code) && component == COMPONENT_CPU) next = next_preset(*code, modifier);
  if (IS_NATIVE(*code)) next = next_native(*code, modifier, component);
  if (!next) return PAPI_ENOEVNT; /* how every walk ends, so not one for the debug handler */
  *code = next;
  return PAPI_OK;
}

int PAPI_enum_event(int *code, int modifier) {
  bool goes_on = code && IS_NATIVE(*code) && modifier != PAPI_ENUM_FIRST;
  int component = goes_on ? PAPI_get_event_component(*code) : COMPONENT_CPU;
  return component < 0 ? component : PAPI_enum_cmp_event(code, modifier, component);
}
