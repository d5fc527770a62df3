tare_add_hook(kokkos kokkos/kokkos.c labels/labels.c)
