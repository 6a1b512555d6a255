# Lets devices send RTP to this machine. A source is then written as sdp/NAME.sdp, for a file in the folder SDP.
services:
  ingest:
    ports: ["${RTP_ADDRESS:?set RTP_ADDRESS in .env to the address that the devices send to}:${RTP_PORTS:-5004}:${RTP_PORTS:-5004}/udp"]
    volumes:
      - {type: bind, source: "${SDP:-./sdp}", target: /etc/flockear/sdp, read_only: true, bind: {create_host_path: false}}
