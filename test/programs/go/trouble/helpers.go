package main

func shadow(size int) int {
	count := size
	return count
}

func spin() int {
	for {
	}
}

var kept = spin

func init() {
	if kept == nil {
		spin()
	}
}
