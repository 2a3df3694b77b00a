"""`python -m slotsmith.workbench.cli`."""

from . import main

if __name__ == "__main__":
    main()
