from thinkserver.cli.main import main

raise SystemExit(main())
