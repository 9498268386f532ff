int16 state
int16 mode
int16 err
