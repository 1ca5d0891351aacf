// Package wire checks what whole nodes answer to each API, in every version
// that they advertise. Tests that run on a node alone expect what Apache Kafka
// 4.4 answers; the others need a cluster, or say where Highwater differs.
package wire
