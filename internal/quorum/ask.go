package quorum

import (
	"context"
	"encoding/json"

	"highwater/internal/peer"
)

// introduce describes this node, with the cluster id that it stores anywhere.
func (q *Quorum) introduce() sender {
	self := q.standing.Load().self
	if self.ClusterID = q.status.Load().ClusterID; self.ClusterID == "" && q.settings.WasMember {
		self.ClusterID = q.settings.ClusterID
	}
	return self
}

// ask puts one question, on a connection of its own.
func (q *Quorum) ask(ctx context.Context, to peer.Endpoint, asked question) (answer, error) {
	timeout := q.networkTimeout()
	if asked.Join {
		timeout *= 3 // The leader may have to wait out two silent rivals.
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client := peer.NewClient(q.dial, clientID)
	defer client.Close()
	return askOver(ctx, client, to, asked)
}

func askOver(ctx context.Context, client *peer.Client, to peer.Endpoint, asked question) (reply answer, err error) {
	response, err := client.Do(ctx, to, &peer.Private{APIKey: peer.KeyQuorum, Version: wireVersion, Body: marshalJSON(asked)})
	if err != nil {
		return answer{}, err
	}
	err = json.Unmarshal(response.(*peer.Private).Body, &reply)
	return reply, err
}
