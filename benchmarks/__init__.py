"""Speed, memory and accuracy measurements. Run each from the repository root with `python -m`."""
