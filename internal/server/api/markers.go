package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

// writeTxnMarkers serves coordinators, and operators who abort a hanging transaction.
func (r *Router) writeTxnMarkers(ctx context.Context, _ *server.Call, req *kmsg.WriteTxnMarkersRequest) kmsg.Response {
	writes := markerWrites(req)
	r.Replicas.WriteMarkers(ctx, writes)
	return answerMarkers(req, writes)
}

func markerWrites(req *kmsg.WriteTxnMarkersRequest) (writes []replicamanager.MarkerWrite) {
	for _, m := range req.Markers {
		marker := record.Marker{ProducerID: m.ProducerID, ProducerEpoch: m.ProducerEpoch, CoordinatorEpoch: m.CoordinatorEpoch, Commit: m.Committed}
		for _, t := range m.Topics {
			for _, p := range t.Partitions {
				name := kafka.TopicPartition{Topic: t.Topic, Partition: p}
				writes = append(writes, replicamanager.MarkerWrite{Partition: name, Marker: marker, Bumped: m.TransactionVersion >= 2})
			}
		}
	}
	return writes
}

func answerMarkers(req *kmsg.WriteTxnMarkersRequest, writes []replicamanager.MarkerWrite) *kmsg.WriteTxnMarkersResponse {
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	for _, m := range req.Markers {
		answer := kmsg.WriteTxnMarkersResponseMarker{ProducerID: m.ProducerID}
		for _, t := range m.Topics {
			topic := kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: t.Topic}
			for _, w := range writes[:len(t.Partitions)] {
				topic.Partitions = append(topic.Partitions,
					kmsg.WriteTxnMarkersResponseMarkerTopicPartition{Partition: w.Partition.Partition, ErrorCode: kafka.ErrorCode(w.Err)})
			}
			answer.Topics, writes = append(answer.Topics, topic), writes[len(t.Partitions):]
		}
		resp.Markers = append(resp.Markers, answer)
	}
	return resp
}

func refuseMarkers(req *kmsg.WriteTxnMarkersRequest, why error) *kmsg.WriteTxnMarkersResponse {
	writes := markerWrites(req)
	for i := range writes {
		writes[i].Err = why
	}
	return answerMarkers(req, writes)
}
