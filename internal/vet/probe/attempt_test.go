package probe

import (
	"testing"
	"time"
)

func TestASlowRefusalIsNoHang(t *testing.T) {
	slow, stuck := target{calls: 1, spent: 5 * time.Second}, target{calls: 1, spent: callTimeout, stuck: 1}
	if slow.patience() != callTimeout || stuck.patience() != probeTimeout {
		t.Errorf("a slow tool gets %s, and one that hung %s", slow.patience(), stuck.patience())
	}
}
