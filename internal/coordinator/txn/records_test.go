package txn

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

func TestRecordsFollowKafkasSchema(t *testing.T) {
	txn := &transaction{
		id: "a", producer: producer{7, lastEpoch + 1}, predecessor: producer{7, lastEpoch}, previousID: 6, nextID: 8,
		protocol: secondProtocol, state: prepareCommit, partitions: []kafka.TopicPartition{t0, t1},
		timeoutMs: 3, startedMs: 4, updatedMs: 5,
	}
	want, err := hex.DecodeString(strings.Join(strings.Fields(`
		0001 0000000000000007 7fff 00000003 02
		02 0274 03 00000000 00000001 00
		0000000000000005 0000000000000004
		03 00 08 0000000000000006 01 08 0000000000000008 02 02 0002`), ""))
	if err != nil {
		t.Fatal(err)
	}
	if key, value := encodeKey("a"), encodeValue(txn); string(key) != "\x00\x00\x00\x01a" || !bytes.Equal(value, want) {
		t.Errorf("got the key %x and the value %x, want the value %x", key, value, want)
	}
	if got, err := decodeValue("a", want); err != nil || !reflect.DeepEqual(got, txn) {
		t.Errorf("decoded %+v, %v; want %+v", got, err, txn)
	}
}

func TestAnUnknownOrDamagedRecordStopsTheLoad(t *testing.T) {
	key, value := encodeKey("a"), encodeValue(&transaction{})
	for name, r := range map[string]coordinator.Record{
		"key type":      {Key: append([]byte{0, 1}, key[2:]...), Value: value},
		"short key":     {Key: key[:3], Value: value},
		"value version": {Key: key, Value: append([]byte{0, 2}, value[2:]...)},
		"short value":   {Key: key, Value: value[:10]},
		"state":         {Key: key, Value: encodeValue(&transaction{state: 9})},
	} {
		if (&Coordinator{}).newShard(0).Replay(0, r) == nil {
			t.Errorf("%s: the record was accepted", name)
		}
	}
}
