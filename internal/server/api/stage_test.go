package api_test

import (
	"context"
	"fmt"
	"net"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/auth/login"
	"highwater/internal/peer"
	"highwater/test/cluster"
	"highwater/test/secure"
)

const alice, bob = "alice", "bob"

var (
	broker     = fmt.Sprint(cluster.Host(1), ":", cluster.ClientPort)
	controller = fmt.Sprint(cluster.Host(1), ":", cluster.ControllerPort)
)

// stage is one node with an authorizer, on which alice and bob may do nothing at first.
type stage struct {
	*cluster.Cluster
	t *testing.T
}

func onStage(t *testing.T, story func(*testing.T, stage)) {
	shape := cluster.Combined(1, "offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1")
	cluster.Run(t, shape.Secured(secure.ACLs(alice, bob)), func(t *testing.T, c *cluster.Cluster) { story(t, stage{c, t}) })
}

type grant = kmsg.CreateACLsRequestCreation

func allow(op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) grant {
	if resource == acl.Cluster {
		name = acl.ClusterName
	}
	return grant{ResourceType: resource, ResourceName: name, ResourcePatternType: acl.Literal, Host: acl.Wildcard, Operation: op, PermissionType: acl.Allow}
}

func deny(op kmsg.ACLOperation, resource kmsg.ACLResourceType, name string) grant {
	g := allow(op, resource, name)
	g.PermissionType = acl.Deny
	return g
}

func aclsOf(user string) *kmsg.DeleteACLsRequest {
	return &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Principal: new("User:" + user), Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}}}
}

func creating(user string, grants ...grant) *kmsg.CreateACLsRequest {
	grants = slices.Clone(grants)
	for i := range grants {
		grants[i].Principal = "User:" + user
	}
	return &kmsg.CreateACLsRequest{Version: 3, Creations: grants}
}

// give replaces a user's ACLs.
func (s stage) give(user string, grants ...grant) {
	s.t.Helper()
	s.wantCodes(s.ask(secure.Admin, aclsOf(user)))
	s.wantCodes(s.ask(secure.Admin, creating(user, grants...)))
	synctest.Wait()
}

func (s stage) ask(user string, request kmsg.Request) kmsg.Response {
	s.t.Helper()
	return cluster.AskAs[kmsg.Response](s.Cluster, user, 1, request)
}

// try returns no reply if there is none, and says whether the node hung up.
func (s stage) try(caller *login.Client, address string, request kmsg.Request) (reply kmsg.Response, hungUp bool) {
	s.t.Helper()
	patience := cluster.Patience
	if request.Key() == peer.KeyRaftMessages { // They are never answered.
		patience = time.Second
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	conn, err := s.DialWith(ctx, caller, address)
	if err != nil {
		s.t.Fatal(err)
	}
	client := peer.NewClient(func(context.Context, peer.Endpoint) (net.Conn, error) { return conn, nil }, "test")
	defer client.Close()
	reply, err = client.Do(ctx, peer.Endpoint{Address: address}, request)
	return reply, err != nil && ctx.Err() == nil
}

// wantCodes checks all the error codes of a reply that are not 0, in order.
func (s stage) wantCodes(reply kmsg.Response, want ...*kerr.Error) {
	s.t.Helper()
	if got := errorsIn(reply); !slices.Equal(got, want) {
		s.t.Errorf("%s: got %v, want %v", kmsg.NameForKey(reply.Key()), got, want)
	}
}

func errorsIn(reply kmsg.Response) (found []*kerr.Error) {
	var search func(reflect.Value)
	search = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Slice:
			for i := range v.Len() {
				search(v.Index(i))
			}
		case reflect.Struct:
			for i := range v.NumField() {
				if v.Type().Field(i).Name != "ErrorCode" {
					search(v.Field(i))
				} else if code := v.Field(i).Int(); code != 0 {
					found = append(found, kerr.TypedErrorForCode(int16(code)))
				}
			}
		}
	}
	search(reflect.ValueOf(reply).Elem())
	return found
}

func want[T any](t *testing.T, got, wanted T, what string) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
