package api

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/users"
	"highwater/internal/controller"
	"highwater/internal/format"
	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/peer"
	"highwater/internal/quota"
	"highwater/internal/server"
)

// refuser makes the reply that turns a whole request away. An error closes the
// connection instead.
type refuser func(call *server.Call, why error) (kmsg.Response, error)

// refusers has the APIs for which an error code at the top of the reply is not enough.
var refusers = map[kmsg.Key]refuser{
	kmsg.ElectLeaders:                 itemByItem(controller.RefuseElections),
	kmsg.AlterReplicaLogDirs:          itemByItem(refuseMoves),
	kmsg.AlterClientQuotas:            itemByItem(refuseQuotas),
	kmsg.WriteTxnMarkers:              itemByItem(refuseMarkers),
	kmsg.CreateACLs:                   itemByItem(refuseACLCreations),
	kmsg.DeleteACLs:                   itemByItem(refuseACLDeletions),
	kmsg.AlterUserSCRAMCredentials:    itemByItem(refuseCredentials),
	kmsg.Key(format.KeyDescribe):      refuseLevel,
	kmsg.Key(format.KeyRaise):         refuseLevel,
	kmsg.DescribeUserSCRAMCredentials: itemByItem(refuseUserDescriptions),
	kmsg.AlterPartitionAssignments:    itemByItem(refuseReassignments),
	kmsg.ListPartitionReassignments:   itemByItem(refuseReassignmentList),
	kmsg.Key(facts.Key): func(*server.Call, error) (kmsg.Response, error) {
		body, err := json.Marshal(facts.Answer{Denied: true})
		return &peer.Private{APIKey: facts.Key, Body: body}, err
	},
}

func refusalOf(key kmsg.Key) refuser {
	switch {
	case refusers[key] != nil:
		return refusers[key]
	case key.Response() == nil: // Replies between our nodes have no place for an error.
		return func(_ *server.Call, why error) (kmsg.Response, error) { return nil, why }
	case !reflect.ValueOf(key.Response()).Elem().FieldByName("ErrorCode").IsValid():
		panic(fmt.Sprintf("%s needs a row in refusers", key.Name()))
	}
	return func(_ *server.Call, why error) (kmsg.Response, error) {
		response := key.Response()
		fields := reflect.ValueOf(response).Elem()
		fields.FieldByName("ErrorCode").SetInt(int64(kafka.ErrorCode(why)))
		if message := fields.FieldByName("ErrorMessage"); message.IsValid() {
			message.Set(reflect.ValueOf(kafka.ErrorMessage(why)))
		}
		return response, nil
	}
}

func itemByItem[R kmsg.Request, A kmsg.Response](refuse func(R, error) A) refuser {
	return func(call *server.Call, why error) (kmsg.Response, error) {
		request := kmsg.RequestForKey(call.Key).(R)
		if err := decode(call, request); err != nil {
			return nil, err
		}
		return refuse(request, why), nil
	}
}

func refuseMoves(req *kmsg.AlterReplicaLogDirsRequest, why error) *kmsg.AlterReplicaLogDirsResponse {
	return answerMoves(req, func(kafka.TopicPartition, string) error { return why })
}

func refuseQuotas(req *kmsg.AlterClientQuotasRequest, why error) *kmsg.AlterClientQuotasResponse {
	resp := kmsg.NewPtrAlterClientQuotasResponse()
	for _, asked := range req.Entries {
		resp.Entries = append(resp.Entries, quota.Outcome(asked, why))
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

func refuseACLCreations(req *kmsg.CreateACLsRequest, why error) *kmsg.CreateACLsResponse {
	return createACLsReply(slices.Repeat([]error{why}, len(req.Creations)))
}

func refuseACLDeletions(req *kmsg.DeleteACLsRequest, why error) *kmsg.DeleteACLsResponse {
	resp := kmsg.NewPtrDeleteACLsResponse()
	for range req.Filters {
		resp.Results = append(resp.Results, kmsg.DeleteACLsResponseResult{ErrorCode: kafka.ErrorCode(why), ErrorMessage: kafka.ErrorMessage(why)})
	}
	return resp
}

func refuseCredentials(req *kmsg.AlterUserSCRAMCredentialsRequest, why error) *kmsg.AlterUserSCRAMCredentialsResponse {
	resp := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for _, change := range users.Changes(req) {
		resp.Results = append(resp.Results, change.Outcome(why))
	}
	return resp
}

// refuseUserDescriptions gives each user a result without a name, as Kafka does.
func refuseUserDescriptions(req *kmsg.DescribeUserSCRAMCredentialsRequest, why error) *kmsg.DescribeUserSCRAMCredentialsResponse {
	result := kmsg.DescribeUserSCRAMCredentialsResponseResult{ErrorCode: kafka.ErrorCode(why)}
	return &kmsg.DescribeUserSCRAMCredentialsResponse{
		ErrorCode: result.ErrorCode, ErrorMessage: kafka.ErrorMessage(why),
		Results: slices.Repeat([]kmsg.DescribeUserSCRAMCredentialsResponseResult{result}, len(req.Users)),
	}
}

func refuseReassignments(req *kmsg.AlterPartitionAssignmentsRequest, why error) *kmsg.AlterPartitionAssignmentsResponse {
	resp := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	resp.ErrorCode, resp.ErrorMessage = kafka.ErrorCode(why), kafka.ErrorMessage(why)
	for _, asked := range req.Topics {
		topic := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: p.Partition, ErrorCode: resp.ErrorCode})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func refuseReassignmentList(req *kmsg.ListPartitionReassignmentsRequest, why error) *kmsg.ListPartitionReassignmentsResponse {
	resp := &kmsg.ListPartitionReassignmentsResponse{ErrorCode: kafka.ErrorCode(why), ErrorMessage: kafka.ErrorMessage(why)}
	for _, asked := range req.Topics {
		topic := kmsg.ListPartitionReassignmentsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: p})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}
