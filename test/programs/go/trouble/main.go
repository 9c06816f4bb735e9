// Goes wrong in the way that its argument names.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

var flavour = "plain"

type point struct{ x, y int }

func main() {
	switch os.Args[1] {
	case "exit":
		fmt.Println(flavour, os.Getenv("GREETING"))
		os.Exit(7)
	case "error":
		panic(errors.New(`no "ink" left`))
	case "deadlock":
		never := make(chan int)
		<-never
	case "large":
		numbers := make([]int, 1000000)
		numbers[999999] = 42
		text := strings.Repeat("x", 5<<20)
		moves := map[point]point{{1, 2}: {3, 4}}
		count := len(moves)
		shadow(len(numbers) + len(text) + len(moves))
		fmt.Println("count", count)
	case "flood":
		line := strings.Repeat("y", 1<<20) + "\n"
		for i := 0; i < 100; i++ {
			fmt.Print(line)
		}
		fmt.Println("done")
	case "serve":
		for beat := 0; ; beat++ {
			fmt.Println("beat", beat)
			time.Sleep(20 * time.Millisecond)
		}
	}
}
