# Prices an order. With --ask, it reads the last item's code from standard input.
import sys
import threading

PRICES = {"pen": 150, "pad": 425, "ink": 900}


class Item:
    def __init__(self, code, quantity):
        self.code = code
        self.quantity = quantity

    def label(self):
        return self.code.upper()


def sell(item):
    price = PRICES[item.code]
    return price * item.quantity


def total(items):
    due = 0
    for i in range(len(items)):
        cost = sell(items[i])
        due += cost
        print(f"{items[i].code}: {cost}")
    return due


def keep_shop_open(opened):
    hours = 8
    opened.release()
    threading.Event().wait(hours * 3600)


def main():
    opened = threading.Semaphore(0)
    threading.Thread(target=keep_shop_open, args=[opened], daemon=True).start()
    opened.acquire()
    items = [Item("pen", 2), Item("pad", 1), Item("ink", 3), Item("Pen", 5)]
    if "--ask" in sys.argv:
        print("Last item?")
        items[3].code = input()
    print("Due:", total(items))


main()
