package api

import (
	"context"
	"net"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

// The kinds of node that a client may ask about (KIP-919).
const (
	brokerEndpoints     int8 = 1
	controllerEndpoints int8 = 2
)

func (r *Router) describeCluster(_ context.Context, call *server.Call, req *kmsg.DescribeClusterRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeClusterResponse()
	served := brokerEndpoints
	if call.Listener.Controller {
		served = controllerEndpoints
	}
	err := checkEndpointType(req, served)
	if call.Listener.Controller && !r.mayOnCluster(call, acl.Alter) { // Only administrators belong here.
		err = kerr.ClusterAuthorizationFailed
	}
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = kafka.ErrorCode(err), kafka.ErrorMessage(err)
		return resp
	}

	resp.EndpointType, resp.ClusterID = served, r.clusterID()
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = r.clusterOperations(call)
	}
	if call.Listener.Controller {
		r.describeControllers(resp)
		return resp
	}
	image := r.Images.Image()
	resp.ControllerID = r.controllerFor(liveBrokers(image, call.Listener.Name))
	for _, broker := range image.Brokers() {
		if at, ok := addressOf(broker, call.Listener.Name); ok && (!broker.Fenced || req.IncludeFencedBrokers) {
			resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{
				NodeID: at.NodeID, Host: at.Host, Port: at.Port, Rack: at.Rack, IsFenced: broker.Fenced,
			})
		}
	}
	return resp
}

func checkEndpointType(req *kmsg.DescribeClusterRequest, served int8) error {
	switch {
	case req.EndpointType == served:
		return nil
	case req.Version == 0:
		return kafka.Errorf(kerr.InvalidRequest, "this is a controller's listener, not a broker's")
	case req.EndpointType == brokerEndpoints:
		return kafka.Errorf(kerr.MismatchedEndpointType, "this is a controller's listener, not a broker's")
	case req.EndpointType == controllerEndpoints:
		return kafka.Errorf(kerr.MismatchedEndpointType, "this is a broker's listener, not a controller's")
	}
	return kafka.Errorf(kerr.UnsupportedEndpointType, "endpoint type %d is unknown", req.EndpointType)
}

func (r *Router) describeControllers(resp *kmsg.DescribeClusterResponse) {
	status := r.Quorum.Status().Load()
	resp.ControllerID = status.Leader
	for _, member := range status.Members {
		host, portText, err := net.SplitHostPort(member.Endpoint.Address)
		if !member.Voter || err != nil {
			continue
		}
		if port, err := strconv.ParseUint(portText, 10, 16); err == nil {
			resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: member.NodeID, Host: host, Port: int32(port)})
		}
	}
}
