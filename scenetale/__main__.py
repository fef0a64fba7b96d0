from scenetale.cli import main

main()
