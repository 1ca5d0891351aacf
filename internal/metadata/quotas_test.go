package metadata

import "testing"

func TestTheMostSpecificQuotaAppliesAlsoAfterASnapshot(t *testing.T) {
	alice, app, other := QuotaName{Name: "alice"}, QuotaName{Name: "app"}, QuotaName{Default: true}
	weakestFirst := []QuotaEntity{
		{ClientID: other}, {ClientID: app}, {User: other}, {other, other}, {other, app}, {User: alice}, {alice, other}, {alice, app},
	}
	im := Empty()
	for i, entity := range weakestFirst {
		before := im
		var err error
		if im, err = im.With(Record{SetQuotas: &QuotaChange{entity, Quotas{ProducerByteRate: float64(i + 1)}}}); err != nil {
			t.Fatal(err)
		}
		snapshot, err := im.snapshot().Encode()
		if err != nil {
			t.Fatal(err)
		}
		restored := NewStore()
		if err := restored.Restore(1, snapshot); err != nil {
			t.Fatal(err)
		}
		if limit, from := restored.Image().QuotaFor(ProducerByteRate, "alice", "app"); limit != float64(i+1) || from != entity {
			t.Errorf("%v from %+v applies, want that of %+v", limit, from, entity)
		}
		if before.QuotaCount() != i {
			t.Error("an earlier image changed")
		}
	}
	if _, from := im.QuotaFor(ProducerByteRate, "alice", ""); from != (QuotaEntity{alice, other}) {
		t.Errorf("an empty client id falls under %+v", from)
	}
	if limit, _ := im.QuotaFor(ConsumerByteRate, "alice", "app"); limit != 0 {
		t.Errorf("a kind that is not set is limited to %v", limit)
	}
	if _, err := im.With(Record{SetQuotas: &QuotaChange{Values: Quotas{"newer": 1}}}); err == nil {
		t.Error("an unknown kind was accepted")
	}
}
