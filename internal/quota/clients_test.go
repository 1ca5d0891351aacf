package quota

import (
	"strconv"
	"testing"
	"time"

	"highwater/internal/metadata"
)

const produced = metadata.ProducerByteRate

var (
	epoch   = time.Unix(0, 0)
	anyName = metadata.QuotaName{Default: true}
)

// allowing gives the entity 100 a second of each kind.
func allowing(t *testing.T, entity metadata.QuotaEntity) *metadata.Image {
	t.Helper()
	values := metadata.Quotas{produced: 100, metadata.ControllerMutationRate: 100}
	im, err := metadata.Empty().With(metadata.Record{SetQuotas: &metadata.QuotaChange{Entity: entity, Values: values}})
	if err != nil {
		t.Fatal(err)
	}
	return im
}

func TestClientsShareAQuotaUnlessItsEntityTellsThemApart(t *testing.T) {
	for _, test := range []struct {
		entity metadata.QuotaEntity
		second Client
		shared bool
	}{
		{metadata.QuotaEntity{User: anyName}, Client{"alice", "other"}, true},
		{metadata.QuotaEntity{User: anyName}, Client{"bob", "app"}, false},
		{metadata.QuotaEntity{ClientID: anyName}, Client{"bob", "app"}, true},
		{metadata.QuotaEntity{ClientID: anyName}, Client{"alice", "other"}, false},
		{metadata.QuotaEntity{User: anyName, ClientID: anyName}, Client{"alice", "other"}, false},
		{metadata.QuotaEntity{User: metadata.QuotaName{Name: "alice"}}, Client{"alice", "other"}, true},
	} {
		c, im := NewClients(), allowing(t, test.entity)
		c.Charge(im, produced, Client{"alice", "app"}, epoch, 100)
		if delay := c.Charge(im, produced, test.second, epoch, 100); (delay > 0) != test.shared {
			t.Errorf("%+v: the second client waits %v", test, delay)
		}
	}
}

func TestAccountsAreBoundedAndExpireOnlyWithoutDebt(t *testing.T) {
	c, im := NewClients(), allowing(t, metadata.QuotaEntity{ClientID: anyName})
	c.Charge(im, produced, Client{ID: "debtor"}, epoch, 100_000)
	var last time.Duration
	for i := range maxTracked + 2 {
		last = c.Charge(im, produced, Client{ID: strconv.Itoa(i)}, epoch, 100)
	}
	if len(c.accounts) != maxTracked+1 || last != 2*time.Second {
		t.Errorf("there are %d accounts, and the third client beyond the limit waits %v", len(c.accounts), last)
	}
	delay := c.Charge(im, produced, Client{ID: "debtor"}, epoch.Add(idleExpiry), 0)
	if len(c.accounts) != 1 || delay != 999*time.Second-idleExpiry {
		t.Errorf("%d accounts are left, and the debtor waits %v", len(c.accounts), delay)
	}
}

func TestMutationsThatDidNotHappenAreRefunded(t *testing.T) {
	m := NewClients().Mutations(allowing(t, metadata.QuotaEntity{User: anyName}), Client{User: "alice"}, epoch, true)
	if m.Admit(epoch, 1200) != nil || m.Admit(epoch, 1) == nil || m.Delay(epoch) != time.Second {
		t.Fatalf("want a large topic admitted, the next refused, and a wait of 1s, not %v", m.Delay(epoch))
	}
	m.Refund(epoch)
	if err := m.Admit(epoch, 1); err != nil {
		t.Error(err)
	}
}
