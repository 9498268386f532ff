names:
  servo: servo_node
hold:
  - {service: $servo/pause_servo, type: std_srvs/srv/SetBool, payload: {data: true}}
release:
  - {service: $servo/pause_servo, type: std_srvs/srv/SetBool, payload: {data: false}, afresh: true}
