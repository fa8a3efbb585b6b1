#!/usr/bin/env python
from vendostore.standalone.cli import main

if __name__ == "__main__":
    main("config.settings")
