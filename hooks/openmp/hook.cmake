tare_add_hook(openmp openmp/gcc.c openmp/llvm.c openmp/objects.c openmp/runtimes.c openmp/sites.c
  openmp/tasks.c openmp/teams.c)
