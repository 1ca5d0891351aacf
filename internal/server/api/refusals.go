package api

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/controller"
	"highwater/internal/format"
	"highwater/internal/inspect/facts"
	"highwater/internal/kafka"
	"highwater/internal/peer"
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
