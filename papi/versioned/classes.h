/* The classes of presets, whose numbers differ between versions. */
#ifndef TARE_PAPI_CLASSES_H
#define TARE_PAPI_CLASSES_H

/* The PAPI_PRESET_BIT bits of a valid preset. */
unsigned preset_classes(int code);

#endif
