import warnings

# torch-geometric calls it as it is imported, and there is nothing that a user could do about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
