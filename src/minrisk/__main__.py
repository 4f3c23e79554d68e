"""`python -m minrisk`, the same as the `minrisk` command."""

from minrisk.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
