package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/server"
)

// Logins belong to the connection, so package server serves these two APIs while
// one is due. They get here only after it, or on a listener without SASL.

func saslHandshake(context.Context, *server.Call, *kmsg.SASLHandshakeRequest) kmsg.Response {
	return &kmsg.SASLHandshakeResponse{ErrorCode: kerr.IllegalSaslState.Code}
}

func saslAuthenticate(context.Context, *server.Call, *kmsg.SASLAuthenticateRequest) kmsg.Response {
	return &kmsg.SASLAuthenticateResponse{
		ErrorCode: kerr.IllegalSaslState.Code, ErrorMessage: new("This connection has logged in already, or its listener does not use SASL."),
	}
}
