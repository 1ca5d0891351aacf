package allowance

import (
	"fmt"
	"testing"
	"time"
)

// reconnect adds one thing on each of so many connections, and returns how many stay.
func reconnect(p *Pool, times int, host string, clientID func(int) string, now time.Time) (granted int) {
	for i := range times {
		tab := new(Tab)
		if tab.Identify(host, "User:a", clientID(i)); tab.Charge(p, 1, now) {
			p.Add(1)
			granted++
		}
	}
	return granted
}

func named(id string) func(int) string { return func(int) string { return id } }

func invented(i int) string { return fmt.Sprint(i) }

func TestAClientThatReconnectsKeepsItsDebt(t *testing.T) {
	const share = 4 * maxDebtors
	pool, now := &Pool{Max: 1 << 30, ClientShare: share, ClientPeriod: time.Hour}, time.Unix(0, 0)
	for _, step := range []struct {
		what, host string
		clientID   func(int) string
		after      time.Duration
		want       int
	}{
		{"a churner", "a", named("churner"), 0, share},
		{"new client ids at its address", "a", invented, 0, share / 4},
		{"half a period later", "a", invented, time.Hour / 2, share / 2},
		{"another address", "b", named("churner"), 0, share},
	} {
		now = now.Add(step.after)
		if got := reconnect(pool, 2*share, step.host, step.clientID, now); got != step.want {
			t.Errorf("%s: %d were granted, want %d", step.what, got, step.want)
		}
	}
	if n := len(pool.ledger.debts); n > maxDebtors {
		t.Errorf("the ledger has %d debtors", n)
	}
}

func TestStateThatComesAndGoesBuildsUpNoDebt(t *testing.T) {
	pool := &Pool{Max: 1 << 30, ClientShare: 100, ClientPeriod: time.Hour}
	for round := range 10 {
		if got := reconnect(pool, 30, "gateway", named("app"), time.Unix(0, 0)); got != 30 {
			t.Fatalf("in round %d, %d were granted", round, got)
		}
		pool.Add(-30)
		if round == 3 {
			pool.Add(1000) // Another broker's groups arrive, and stay.
		}
	}
}

func TestOneProducerCountsOnceAgainstItsConnection(t *testing.T) {
	pool, tab, now := &Pool{Max: shares}, new(Tab), time.Unix(0, 0)
	for partition := range 100 {
		if !tab.ChargeProducer(pool, 0, now) {
			t.Fatalf("it was refused in partition %d", partition)
		}
	}
	if !tab.ChargeProducer(pool, 1, now) || tab.ChargeProducer(pool, 2, now) || tab.ChargeProducer(pool, 2, now) {
		t.Error("the connection's share should end at its third producer")
	}
}
