from bestpoint.cli.app import main

main()
