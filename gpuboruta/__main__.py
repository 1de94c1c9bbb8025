"""`python -m gpuboruta` is the `gpuboruta` command."""

from gpuboruta.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
