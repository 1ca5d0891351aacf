package main

import (
	"context"
	"crypto/tls"
	"maps"
	"time"

	"highwater/internal/auth"
	"highwater/test/pki"
	"highwater/test/proc"
	"highwater/test/secure"
)

// overTLS is one node with a second listener, which takes the load. Both brokers
// get one suite, since left to choose Kafka would take a dearer one than we do.
var overTLS = &setting{layout: proc.Layout{Combined: 1}, warmCommon: warmOverTLS, rowWarmUp: 20 * time.Second, arrange: func(c *proc.Cluster) error {
	stores, err := secure.Authority().WriteStores(c.Nodes[0].Dir, pki.PKCS12, secure.Authority().Issue("CN=bench", "127.0.0.1"))
	if err != nil {
		return err
	}
	settings := c.Nodes[0].Settings
	maps.Copy(settings, stores)
	settings["listener.security.protocol.map"] = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL"
	settings["ssl.cipher.suites"] = tls.CipherSuiteName(tls.TLS_AES_128_GCM_SHA256)
	return c.AddListener(auth.SSL)
}}

func warmOverTLS(ctx context.Context, kafka rig) error {
	const limit = 60 * time.Second
	return kafka.warm(ctx, limit, producing(newBatch(), bytesPerTurn/batchBytes).turnOn(kafka.host()))
}

// preferTLS moves the load to the node's TLS listener, if it has one.
func (s *subject) preferTLS(node *proc.Node) {
	if address := node.AddressOf(auth.SSL); address != "" {
		s.address, s.tls = address, secure.Authority().Client(nil)
		s.tls.ServerName, s.tls.DynamicRecordSizingDisabled = "127.0.0.1", true
	}
}

func tlsProduceRow(ctx context.Context, p *pair) ([]line, error) {
	c, err := producing(newBatch(), bytesPerTurn/batchBytes).compare(ctx, p, nil)
	cpu, throughput := c.perByte("produced over TLS in 16 KiB batches", bytesPerTurn)
	cpu.ofKafka = atMost(1)
	return []line{cpu, throughput}, err
}

func tlsFetchRow(ctx context.Context, p *pair) ([]line, error) {
	c, err := workload(fetching).compare(ctx, p, nil)
	cpu, throughput := c.perByte("consumed over TLS in 1 MiB fetches", passesToRead*bytesPerTurn)
	cpu.ofKafka = atMost(1)
	return []line{cpu, throughput}, err
}
