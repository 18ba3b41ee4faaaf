/* A library with a driver's name and none of its functions. */
const int gt_stand_in_is_empty = 1;
