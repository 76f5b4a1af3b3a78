from live.command import main

main(prog_name="python -m live")
