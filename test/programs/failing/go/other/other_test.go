package other

import "testing"

func TestNothing(t *testing.T) {}
