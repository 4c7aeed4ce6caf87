from vidlab.cli import main

main()
