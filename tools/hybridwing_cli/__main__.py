from hybridwing_cli.main import main

main()
