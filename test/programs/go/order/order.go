// Prices an order. With --ask, it reads the last item's code from standard input.
package main

import (
	"fmt"
	"os"
	"time"
)

type Product struct {
	code  string
	price int
}

type Item struct {
	code     string
	quantity int
}

type Order struct {
	customer string
	items    []Item
}

var catalogue = map[string]*Product{"pen": {"pen", 150}, "pad": {"pad", 425}, "ink": {"ink", 900}}

func sell(item *Item) int {
	product := catalogue[item.code]
	cost := product.price * item.quantity
	return cost
}

func total(order *Order) int {
	sum := 0
	for i := 0; i < len(order.items); i++ {
		cost := sell(&order.items[i])
		sum += cost
		fmt.Printf("%s: %d\n", order.items[i].code, cost)
	}
	return sum
}

func keepShopOpen(opened chan bool) {
	hours := 8
	for opened <- true; hours > 0; hours-- {
		time.Sleep(time.Hour)
	}
}

func main() {
	opened := make(chan bool)
	go keepShopOpen(opened)
	<-opened

	order := Order{"Corner Books", []Item{{"pen", 2}, {"pad", 1}, {"ink", 3}, {"Pen", 5}}}
	if len(os.Args) > 1 && os.Args[1] == "--ask" {
		fmt.Println("Last item?")
		fmt.Scan(&order.items[3].code)
	}
	fmt.Println("Due:", total(&order))
}
