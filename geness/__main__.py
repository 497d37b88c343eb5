from geness.cli.main import main

main()
