tare_add_test(hardware_sets SOURCES
  access_test.cpp call_loops.c cost_test.cpp exact_test.cpp owners_test.cpp parking_test.cpp
  sharing_test.cpp)
tare_add_test(hardware_regions SOURCES region_loops.c region_test.cpp)
tare_add_test(hardware_names SOURCES names_test.cpp)
tare_add_test(hardware_papi LIBS papi_702 tare SOURCES papi_test.cpp)
