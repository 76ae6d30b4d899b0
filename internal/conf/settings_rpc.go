package conf

import "time"

const (
	network  Area = "Network"
	security Area = "Security"
)

// Settings of the network.
var (
	NetworkTimeout = timeout("spark.network.timeout", "120s",
		"The default of the other timeouts, and how long an executor may be silent before its tasks move.")
	RPCAskTimeout = timeout("spark.rpc.askTimeout", "",
		"How long an ask waits for its reply, and a send for room in a full queue.").FallsBackTo(NetworkTimeout)
	RPCLookupTimeout = timeout("spark.rpc.lookupTimeout", "",
		"How long the look-up of an endpoint may take.").FallsBackTo(NetworkTimeout)
	RPCConnectionTimeout = timeout("spark.rpc.io.connectionTimeout", "",
		"A connection that is silent or cannot be written to for this long is closed.").FallsBackTo(NetworkTimeout)
	RPCConnectionCreationTimeout = timeout("spark.rpc.io.connectionCreationTimeout", "",
		"How long opening a connection may take, with its handshake.").FallsBackTo(RPCConnectionTimeout)
	RPCMessageMaxSize = network.Int("spark.rpc.message.maxSize", "128",
		"The largest message, in MiB. Blocks are streamed and have no such limit.").Where(Between(1, 2047))
	RPCBackLog = network.Int("spark.rpc.io.backLog", "64",
		"The length of the kernel's queue of connections that wait to be accepted. 0 or less takes the system's limit.")
	RPCThreads = network.Int("spark.rpc.io.threads", "0",
		"The default of the server's and the client's threads. 0 is the number of cores, from 2 to 8.").Where(Between(0, 1<<16))
	RPCServerThreads = network.Int("spark.rpc.io.serverThreads", "",
		"How many accepted connections may decode, encrypt or decrypt at once.").Where(Between(0, 1<<16)).FallsBackTo(RPCThreads)
	RPCClientThreads = network.Int("spark.rpc.io.clientThreads", "",
		"How many connections that this end opened may decode, encrypt or decrypt at once.").Where(Between(0, 1<<16)).FallsBackTo(RPCThreads)
	RPCDispatcherThreads = network.Int("spark.rpc.netty.dispatcher.numThreads", "0",
		"How many handlers run at once. 0 is the number of cores, at least 2.").Where(Between(0, 1<<16))
)

// Settings of authentication and encryption.
var (
	Authenticate = security.Bool("spark.authenticate", "false",
		"Both ends of every connection prove that they know the shared secret.")
	AuthSecret = security.String("spark.authenticate.secret", "",
		"The shared secret. Prefer a file or the variable `_SPARK_AUTH_SECRET`: command lines are public.").AsSecret()
	AuthSecretFile = security.String("spark.authenticate.secret.file", "",
		"A file that holds the shared secret.")
	AuthTimeout = security.Duration("spark.network.auth.rpcTimeout", "30s",
		"How long a new connection may take over its handshake before the listener drops it.", time.Second).Where(Positive)
	NetworkCrypto = security.Bool("spark.network.crypto.enabled", "false",
		"Encrypt connections with AES-GCM. Needs `spark.authenticate`.")
	AuthEngineVersion = security.Int("spark.network.crypto.authEngineVersion", "2",
		"How keys are derived from the handshake, 1 or 2. Both ends must agree.").Where(Between(1, 2))
	NetworkCipher = security.Enum("spark.network.crypto.cipher", "AES/GCM/NoPadding",
		"The only cipher offered; Spark's other one, CTR, does not detect changed bytes.", "AES/GCM/NoPadding")
	IOEncryption = security.Bool("spark.io.encryption.enabled", "false",
		"Encrypt shuffle, spill, cached and broadcast blocks on disk with AES-GCM.")
	IOEncryptionKeyBits = security.Enum("spark.io.encryption.keySizeBits", "128",
		"The size of the key for blocks on disk: 128, 192 or 256.", "128", "192", "256")
)

const useCrypto = "set spark.authenticate=true and spark.network.crypto.enabled=true instead"

var _ = []string{
	Refuse("spark.authenticate.enableSaslEncryption", useCrypto),
	Refuse("spark.network.sasl.serverAlwaysEncrypt", useCrypto),
	Refuse("spark.network.sasl.maxEncryptedBlockSize", useCrypto),
	Refuse("spark.network.crypto.saslFallback", useCrypto),
	Refuse("spark.rpc.sasl.timeout", "set spark.network.auth.rpcTimeout instead"),
	Refuse("spark.ssl.rpc.enabled", useCrypto),
}

func timeout(key, initial, doc string) *Setting[time.Duration] {
	return network.Duration(key, initial, doc, time.Second).Where(Positive)
}
