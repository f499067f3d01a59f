"""python -m engine is the fourfold command."""

from engine.cli import main

raise SystemExit(main())
