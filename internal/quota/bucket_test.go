package quota

import (
	"testing"
	"time"
)

func TestABucketAllowsItsBurstAndThenItsRate(t *testing.T) {
	var b Bucket
	start := time.Unix(0, 0)
	want := func(got, want time.Duration) {
		t.Helper()
		if got != want {
			t.Errorf("the delay is %v, want %v", got, want)
		}
	}
	want(b.Charge(start, 1e12), 0)
	b.SetRate(100, 50)
	want(b.Charge(start, 50), 0)
	want(b.Charge(start, 300), 3*time.Second)
	want(b.Delay(start.Add(time.Second)), 2*time.Second)
	want(b.Charge(start.Add(time.Hour), 150), time.Second) // A long rest saves up only the burst.
	b.SetRate(1, 0.5)
	want(b.Delay(start.Add(time.Hour)), time.Second) // A lower rate does not punish the past.
	b.SetRate(0, 0)
	want(b.Delay(start.Add(time.Hour)), 0)
}
