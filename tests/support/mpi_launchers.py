"""Starts Debian's MPIs on one small machine."""

# Two processors are enough, and root may run it. A waiting rank or thread gives way.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_btl": "^tcp,uct,openib,ofi",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
    "OMP_NUM_THREADS": "2",
    "OMP_WAIT_POLICY": "passive",
}
OPEN_MPI_OPTIONS = ["--oversubscribe", "--bind-to", "none"]


def launcher(mpi):
    return [f"mpirun.{mpi}", *(OPEN_MPI_OPTIONS if mpi == "openmpi" else ["-hosts", "127.0.0.1"])]
