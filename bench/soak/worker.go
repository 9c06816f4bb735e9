// Prints as many megabytes as its argument says. Without one, it ticks for ever.
package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		block := strings.Repeat(strings.Repeat("x", 99)+"\n", 10000)
		for left, _ := strconv.Atoi(os.Args[1]); left > 0; left-- {
			os.Stdout.WriteString(block)
		}
		fmt.Println("done")
		return
	}
	for turn := 0; ; turn++ {
		fmt.Println("tick", turn) // stop here
		time.Sleep(2 * time.Millisecond)
	}
}
