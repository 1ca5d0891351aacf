package coordinator_test

import (
	"testing"

	"highwater/internal/coordinator"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

func TestAMachineOutsideTransactionsLoadsPastAMarkerButNotPastPendingRecords(t *testing.T) {
	var bystander struct{ coordinator.Machine }
	if err := coordinator.ReplayBatch(bystander, record.Marker{ProducerID: 7}.Batch(0)); err != nil {
		t.Errorf("a marker failed the load: %v", err)
	}
	pending := recordtest.Build(record.Builder{Producer: &record.Producer{ID: 7}, Transactional: true}, "value")
	if coordinator.ReplayBatch(bystander, pending) == nil {
		t.Error("pending records were passed over")
	}
}
