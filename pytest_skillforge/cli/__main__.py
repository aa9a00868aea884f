from pytest_skillforge.cli import main

main(prog_name="skillforge-synth")
