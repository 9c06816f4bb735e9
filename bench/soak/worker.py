# Prints as many megabytes as its argument says. Without one, it ticks for ever.
import sys
import time


def main():
    if len(sys.argv) > 1:
        block = ("x" * 99 + "\n") * 10000
        for _ in range(int(sys.argv[1])):
            sys.stdout.write(block)
        print("done")
        return
    turn = 0
    while True:
        turn += 1  # stop here
        print("tick", turn, flush=True)
        time.sleep(0.002)


main()
