"""Which kernels could be over a limit, estimated from text. It errs towards yes, and decides no finding."""
