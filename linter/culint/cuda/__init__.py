"""Facts about CUDA: toolkits, targets, GPUs and what each of them offers."""
