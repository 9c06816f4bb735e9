// A thousand goroutines wait on a channel and one on a mutex, while main sleeps.
package main

import (
	"sync"
	"time"
)

func receive(jobs chan int) {
	<-jobs
}

func take(lock *sync.Mutex) {
	lock.Lock() // held by main
}

func main() {
	var lock sync.Mutex
	lock.Lock()
	go take(&lock)
	jobs := make(chan int)
	for i := 0; i < 1000; i++ {
		go receive(jobs)
	}
	time.Sleep(time.Hour)
}
