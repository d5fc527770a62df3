# RHEL 8's glibc, so that the package runs on any cluster since.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
